<!-- A damped wave on the grid of two coordinate vectors. It reads next to nothing. -->
<graph name="ripple">
  <input name="y" dtype="float64" shape="rows, 1"/>
  <input name="x" dtype="float64" shape="cols"/>
  <node name="radius" expr="sqrt(square(y) + square(x))"/>
  <output name="height" expr="exp(-0.25 * radius) * cos(3 * radius)"/>
</graph>
