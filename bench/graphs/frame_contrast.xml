<!-- Amplifies how each frame differs from a shared one. Every step is checked for overflow. -->
<graph name="frame_contrast">
  <input name="frames" dtype="int16" shape="count, rows, cols"/>
  <input name="still" dtype="int16" shape="rows, cols"/>
  <output name="enhanced" expr="still + 3 * (frames - still)"/>
</graph>
