<!-- One step of RMSprop with momentum: four arrays in, three out. -->
<graph name="rmsprop">
  <input name="weights" dtype="float32"/>
  <input name="gradient" dtype="float32"/>
  <input name="power" dtype="float32"/>
  <input name="velocity" dtype="float32"/>
  <output name="new_power" expr="0.99 * power + 0.01 * square(gradient)"/>
  <output name="new_velocity" expr="0.9 * velocity + gradient / (sqrt(new_power) + 1e-6)"/>
  <output name="new_weights" expr="weights - 0.01 * new_velocity"/>
</graph>
