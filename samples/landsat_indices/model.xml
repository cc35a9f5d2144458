<!-- Two vegetation indices and the ground's temperature, as maps and as means over the scene.
     Gaps and clouds make a pixel invalid, and the means leave such pixels out. -->
<graph name="landsat_indices">
  <input name="blue" dtype="uint16" shape="rows, cols" nodata="0" file="blue.npy"/>
  <input name="red" dtype="uint16" shape="rows, cols" nodata="0" file="red.npy"/>
  <input name="nir" dtype="uint16" shape="rows, cols" nodata="0" file="nir.npy"/>
  <input name="thermal" dtype="uint16" shape="rows, cols" nodata="0" file="thermal.npy"/>
  <input name="qa" dtype="uint16" shape="rows, cols" file="qa.npy"/>

  <param name="scale" value="2.75e-5"/>
  <param name="offset" value="-0.2"/>
  <node name="rho_blue" expr="scale * float32(blue) + offset"/>
  <node name="rho_red" expr="scale * float32(red) + offset"/>
  <node name="rho_nir" expr="scale * float32(nir) + offset"/>
  <node name="kelvin" expr="0.00341802 * float32(thermal) + 149"/>

  <!-- Whatever is computed from an invalid value is invalid, so one mask serves both indices. -->
  <node name="obscured" expr="get_bits(qa, 0, 5) != 0"/>
  <node name="contrast" expr="where(obscured, nodata, rho_nir - rho_red)"/>
  <output name="ndvi" expr="contrast / (rho_nir + rho_red)"/>
  <output name="evi" expr="2.5 * contrast / (1 + rho_nir + 6 * rho_red - 7.5 * rho_blue)"/>
  <output name="celsius" expr="where(obscured, nodata, kelvin - 273.15)"/>

  <output name="usable_pixels" expr="sum(is_valid(ndvi))"/>
  <output name="mean_ndvi" expr="mean(ndvi)"/>
  <output name="mean_evi" expr="mean(evi)"/>
  <output name="mean_celsius" expr="mean(celsius)"/>
</graph>
