/* Every way into the library, with each of its allocations and system calls failed in turn. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "tests/faults/sweep.h"
#include "tests/support.h"

static void enter(void) {
  float values[6 * 8];
  for (int i = 0; i < COUNT_OF(values); i++) values[i] = (float)(i * i % 11);
  scratch_enter();
  write_npy("x.npy", "<f4", "(6, 8)", values, sizeof values);
}

TestSuite(faults, .init = enter, .fini = scratch_leave);

typedef struct Job {
  graphrun_options options;
  const char *input, *output; /* in place of the graph's own files */
} Job;

static graphrun_status run_model(const void *context, graphrun_error *error) {
  const Job *job = context;
  graphrun_tensor input = {job->input}, output = {job->output};
  graphrun_options options = job->options;
  options.backends = "cpu";
  graphrun_graph *graph = nullptr;
  graphrun_plan *plan = nullptr;
  graphrun_status status = graphrun_graph_load("model.xml", &graph, error);
  if (!status)
    status = graphrun_plan_create(graph, job->input ? &input : nullptr, &options, &plan, error);
  if (!status)
    status = graphrun_run(plan, job->input ? &input : nullptr, job->output ? &output : nullptr,
                          nullptr, error);
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  return status;
}

static void write_model(const char *elements) {
  write_text("model.xml", test_printf("<graph>%s</graph>", elements));
}

static void write_doubler(void) {
  write_model("<input name='x'/><output name='y' expr='x + x'/>");
}

static void convert(const char *from, const char *to, const char *codec) {
  graphrun_error error;
  write_doubler();
  cr_assert(run_model(&(Job){{.compress = codec}, from, to}, &error) == GRAPHRUN_OK, "%s",
            error.message);
}

static void sweep_model(Job job) {
  sweep((Sweep){run_model, &job});
}

/* GDAL and HDF5 abort or crash when they get no memory. */
static void sweep_model_with_library(Job job) {
  sweep((Sweep){run_model, &job, .spares_libraries = true});
}

/* ---- Graphs ---------------------------------------------------------------------------------- */

Test(faults, a_graph_of_many_stages) {
  write_model("<input name='x' shape='rows, 8' nodata='0' valid='1:, :'/>"
              "<const name='c' dtype='int32' value='3 1 2'/><param name='k' value='2'/>"
              "<node name='centred' expr='x - mean(x, axis=0)'/>"
              "<node name='some' op='take' inputs='centred c axis=1'/>"
              "<output name='y' expr='concatenate([some.T, x[:k, :rows]]) * isin(k, c)'/>");
  sweep_model((Job){.input = "x.npy", "y.npy"});
}

Test(faults, openvino_ir) {
  const uint8_t frames[2 * 2 * 3] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  size_t size;
  const char *weights = read_file(GRAPHRUN_SOURCE_DIR "/samples/openvino/model.bin", &size);
  write_file("model.bin", weights, size);
  write_text("model.xml", read_file(GRAPHRUN_SOURCE_DIR "/samples/openvino/model.xml", nullptr));
  write_npy("x.npy", "|u1", "(1, 2, 2, 3)", frames, sizeof frames);
  sweep_model((Job){.input = "x.npy", "y.npy"});
}

/* Writes what it learns, to be compared. */
static graphrun_status summarise(const void *statements, graphrun_error *error) {
  const graphrun_tensor input = {"x.npy"};
  graphrun_summary summary = {};
  graphrun_graph *graph = nullptr;
  graphrun_plan *plan = nullptr;
  graphrun_status status = graphrun_graph_create("test", &graph, error);
  if (!status) status = graphrun_graph_add_statements(graph, statements, error);
  if (!status) status = graphrun_plan_create(graph, &input, nullptr, &plan, error);
  if (!status)
    status = graphrun_run(plan, &input, &(graphrun_tensor){.summary = &summary}, nullptr, error);
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  if (status == GRAPHRUN_ERROR_FAULT && strstr(error->message, "180 overflows int8")) {
    const graphrun_error fault = *error;
    return graphrun_file_write("result", fault.message, strlen(fault.message), error);
  }
  return status ? status : graphrun_file_write("result", &summary.mean, sizeof(double), error);
}

Test(faults, a_summary) {
  sweep((Sweep){summarise, "_half = x / 2; _half + 1"});
}

Test(faults, the_explanation_of_an_overflow) {
  sweep((Sweep){summarise, "sum(int8(x * 20))"});
}

/* ---- Running --------------------------------------------------------------------------------- */

/* OpenMP's runtime aborts when it gets no memory. */
Test(faults, a_team_with_intermediates_on_disk) {
  write_model("<input name='x'/><node name='t' expr='max(x[0, :2, None, None] * arange(2)[:, None] "
              "* float32(arange(140000)), axis=0)'/><output name='y' expr='sum(t - max(t))'/>");
  sweep_model_with_library((Job){{.threads = 3, .memory = 2 << 20}, "x.npy", "y.npy"});
}

Test(faults, a_cached_kernel) {
  graphrun_error error;
  const Job job = {{.compile = GRAPHRUN_COMPILE_WAIT}, "x.npy", "y.npy"};
  write_model("<input name='x'/><output name='y' expr='x * x + x'/>");
  cr_assert(run_model(&job, &error) == GRAPHRUN_OK && unlink("y.npy") == 0);
  sweep_model_with_library(job);
}

/* ---- Batches --------------------------------------------------------------------------------- */

/* Its records hold times and inodes, and so differ from run to run. */
static graphrun_status run_batch(const void *batch, graphrun_error *error) {
  graphrun_graph *graph = nullptr;
  graphrun_status status = graphrun_graph_load("model.xml", &graph, error);
  if (!status)
    status = graphrun_batch_run(graph, batch, &(graphrun_options){.backends = "cpu", .threads = 2},
                                nullptr, nullptr, error);
  graphrun_graph_free(graph);
  syscall(SYS_unlinkat, AT_FDCWD, ".graphrun-records", 0);
  return status;
}

static void sweep_batch(const char *input, const char *output, const char *list) {
  write_model("<input name='x'/><param name='k' value='2'/><output name='y' expr='k * x'/>");
  sweep((Sweep){run_batch, &(graphrun_batch){&input, &output, list}, .spares_libraries = true,
                .commits_in_steps = true});
}

Test(faults, a_batch) {
  convert("x.npy", "x2.npy", nullptr);
  convert("x.npy", "x3.npy", nullptr);
  write_text("y2.raw", "earlier data");
  sweep_batch("x{id}.npy", "y{id}.raw", nullptr);
}

Test(faults, a_batch_from_a_list) {
#ifndef LIBCSV_SONAME
  cr_skip_test("built without libcsv");
#endif
  write_text("jobs.csv", "x;k;name\nx.npy;0,5;half\nx.npy;;twice\n");
  sweep_batch(nullptr, "{name}.npy", "jobs.csv");
}

Test(faults, a_batch_into_a_container) {
  convert("x.npy", "t.safetensors:a", nullptr);
  sweep_batch("t.safetensors:{name}", "y.safetensors:{name}", nullptr);
}

/* ---- Files ----------------------------------------------------------------------------------- */

Test(faults, several_outputs_appear_together_or_not_at_all) {
  write_model("<input name='x' file='x.npy'/><output name='a' expr='-x' file='new.npy'/>"
              "<output name='b' expr='x * x' file='x.npy'/>"
              "<output name='c' expr='extract(x > 3, x)' file='old.raw'/>"
              "<output name='d' expr='x + 1' file='new.safetensors'/>");
  write_text("old.raw", "earlier data");
  sweep_model((Job){{.map_files = true}});
}

Test(faults, stored_npz) {
  convert("x.npy", "t.npz:x", nullptr);
  sweep_model((Job){.input = "t.npz:x", "t.npz:y"});
}

Test(faults, deflated_npz) {
  convert("x.npy", "t.npz:x", "deflate");
  sweep_model((Job){{.compress = "deflate"}, "t.npz:x", "t.npz:y"});
}

Test(faults, safetensors) {
  convert("x.npy", "t.safetensors:a.name.that.outgrows.a.small.buffer", nullptr);
  write_text("t.index.json",
             "{\"weight_map\": {\"a.name.that.outgrows.a.small.buffer\": \"t.safetensors\"}}");
  sweep_model((Job){.input = "t.index.json", "t.safetensors:y"});
}

static void skip_without(const char *file) {
  graphrun_error error;
  write_doubler();
  if (run_model(&(Job){.input = "x.npy", file}, &error) != GRAPHRUN_OK &&
      strstr(error.message, "install"))
    cr_skip_test("%s", error.message);
}

Test(faults, hdf5) {
  skip_without("t.h5:x");
  sweep_model_with_library((Job){{.compress = "deflate"}, "t.h5:x", "t.h5:y"});
}

Test(faults, chunked_hdf5) {
  skip_without("y.h5");
  convert("x.npy", "t.h5:x", "deflate");
  sweep_model_with_library((Job){.input = "t.h5:x", "new.h5"});
}

Test(faults, geotiff) {
  skip_without("y.tif");
  write_text("y.tif.aux.xml", "<PAMDataset/>");
  convert("x.npy", "t.tif", "deflate");
  sweep_model_with_library((Job){.input = "t.tif", "y.tif"});
}

Test(faults, a_vrt_to_a_deflated_geotiff) {
  skip_without("y.tif");
  convert("x.npy", "t.tif", "deflate");
  write_text("t.vrt", "<VRTDataset rasterXSize='8' rasterYSize='6'>"
                      "<GeoTransform>10, 2, 0, 50, 0, -2</GeoTransform>"
                      "<VRTRasterBand dataType='Float32' band='1'><NoDataValue>0</NoDataValue>"
                      "<SimpleSource><SourceFilename relativeToVRT='1'>t.tif</SourceFilename>"
                      "</SimpleSource></VRTRasterBand></VRTDataset>");
  sweep_model_with_library((Job){{.compress = "deflate"}, "t.vrt", "y.tif"});
}

Test(faults, a_raster_of_bare_data) {
  skip_without("y.tif");
  write_text("t.img", "123456");
  write_text("t.hdr", "ENVI\nsamples = 3\nlines = 2\nbands = 1\ndata type = 1\n");
  sweep_model_with_library((Job){.input = "t.img", "y.npy"});
}

/* The files are longer than a stream's buffer, so that pixels need reads of their own. */
static void write_envi(const char *name) {
  char pixels[3 * 4000];
  for (int i = 0; i < COUNT_OF(pixels); i++) pixels[i] = (char)(i % 7);
  write_file(name, pixels, sizeof pixels);
  write_text(test_printf("%s.hdr", name), "ENVI\nsamples = 4000\nlines = 3\nbands = 1\n"
                                          "data type = 1\n");
}

static void sweep_raster(const char *input) {
  write_model("<input name='x'/><output name='y' expr='float32(x)'/>");
  sweep((Sweep){run_model, &(Job){{.threads = 1}, input, "y.npy"}, .spares_libraries = true,
                .reads_streams = true});
}

Test(faults, bare_data_behind_a_vrt) {
  skip_without("y.tif");
  write_envi("t.img");
  write_text("t.vrt", "<VRTDataset rasterXSize='4000' rasterYSize='3'>"
                      "<VRTRasterBand dataType='Byte' band='1' subClass='VRTRawRasterBand'>"
                      "<SourceFilename>t.img</SourceFilename></VRTRasterBand>"
                      "<VRTRasterBand dataType='Byte' band='2'><SimpleSource>"
                      "<SourceFilename>t.img</SourceFilename></SimpleSource></VRTRasterBand>"
                      "</VRTDataset>");
  sweep_raster("t.vrt");
}

Test(faults, bare_data_with_a_mask) {
  skip_without("y.tif");
  write_envi("t.img");
  write_envi("t.img.msk");
  write_text("t.img.msk.aux.xml", "<PAMDataset><Metadata><MDI key='INTERNAL_MASK_FLAGS_1'>2</MDI>"
                                  "</Metadata></PAMDataset>");
  sweep_raster("t.img");
}

Test(faults, a_zarr_store) {
  skip_without("y.tif");
  write_text(".zarray", "{\"shape\": [2, 3], \"chunks\": [1, 3], \"dtype\": \"|u1\", "
                        "\"order\": \"C\", \"zarr_format\": 2, \"compressor\": null, "
                        "\"filters\": null, \"fill_value\": null}");
  write_text("0.0", "123");
  write_text("1.0", "456");
  sweep_raster(".");
}

Test(faults, png) {
  write_npy("x.npy", "|u1", "(2, 3)", "\1\2\3\4\5\6", 6);
  skip_without("t.png");
  sweep_model_with_library((Job){.input = "t.png", "y.png"});
}
