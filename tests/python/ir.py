"""Writes OpenVINO IR without OpenVINO, for what that would refuse to write, or gets wrong."""

from xml.sax.saxutils import quoteattr

import numpy as np

import graphrun
import support


def element_type(dtype):
    special = {support.BOOL: "boolean", support.BFLOAT16: "bf16"}
    return special.get(dtype, f"{dtype.kind}{8 * dtype.itemsize}")


class Net:
    """Layer i is on line i + 2. A tensor is (layer, port); anything else becomes a Const."""

    def __init__(self, version=11):
        self.version, self.layers, self.edges = version, [], []
        self.weights = bytearray(b"?")  # so that nothing is aligned

    def layer(self, kind, /, *inputs, name=None, names="", outputs=1, opset="opset17", **data):
        inputs = [x if isinstance(x, tuple) else self.const(x) for x in inputs]
        me = len(self.layers)
        self.edges += [
            f'<edge from-layer="{layer}" from-port="{port}" to-layer="{me}" to-port="{-i % 99}"/>'
            for i, (layer, port) in enumerate(inputs)
        ]
        attributes = " ".join(f"{key}={quoteattr(str(value))}" for key, value in data.items())
        ports_in = "".join(f'<port id="{-i % 99}"/>' for i in range(len(inputs)))
        ports_out = "".join(
            f'<port id="{100 + i}" names={quoteattr(names)}><dim>7</dim></port>'
            for i in range(outputs)
        )
        self.layers.append(
            f'<layer id="{me}" name={quoteattr(name or f"n{me}")} type="{kind}" version="{opset}">'
            f"<data {attributes}/><input>{ports_in}</input><output>{ports_out}</output></layer>"
        )
        return (me, 100)

    def const(self, value, **data):
        value = np.asarray(value)
        data = {
            "element_type": element_type(value.dtype),
            "shape": ",".join(map(str, value.shape)),
            "offset": len(self.weights),
            "size": value.nbytes,
        } | data
        self.weights += value.tobytes()
        return self.layer("Const", **data)

    def parameter(self, names="x", element_type="f32", shape="...", **more):
        return self.layer("Parameter", names=names, element_type=element_type, shape=shape, **more)

    def result(self, tensor):
        self.layer("Result", tensor, outputs=0)
        return self

    def text(self):
        head = f'<net name="test" version="{self.version}"><layers>'
        return "\n".join([head, *self.layers, "</layers><edges>", *self.edges, "</edges></net>"])

    def save(self, folder):
        (folder / "model.bin").write_bytes(self.weights)
        (folder / "model.xml").write_text(self.text(), encoding="utf-8")
        return folder / "model.xml"

    def load(self, folder, **options):
        return graphrun.load(self.save(folder), **support.OPTIONS | options)
