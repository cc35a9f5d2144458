<!-- Weights each antenna's signal and takes a shared carrier out of it. -->
<graph name="downconvert">
  <input name="signal" dtype="complex64" shape="antennas, times"/>
  <input name="weight" dtype="complex64" shape="antennas, 1"/>
  <input name="carrier" dtype="complex64" shape="times"/>
  <output name="baseband" expr="signal * weight * conj(carrier)"/>
</graph>
