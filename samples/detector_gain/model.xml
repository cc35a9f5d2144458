<!-- Counts photons in the frames of a detector whose pixels switch their own gain. A word holds a
     14-bit reading below two bits that say which of three calibrations applies: 00, 01 or 1x. -->
<graph name="detector_gain">
  <input name="words" dtype="uint16" shape="frames, rows, cols" file="words.npy"/>
  <input name="zero_level" dtype="float32" shape="3, rows, cols" file="zero_level.npy"/>
  <input name="per_kev" dtype="float32" shape="3, rows, cols" file="per_kev.npy"/>
  <input name="dead" dtype="bool" shape="rows, cols" file="dead.npy"/>
  <param name="kev_per_photon" value="9.5"/>

  <node name="reading" expr="get_bits(words, 0, 14)"/>
  <node name="medium" expr="get_bits(words, 14, 1) == 1"/>
  <node name="low" expr="get_bits(words, 15, 1) == 1"/>
  <node name="zero" expr="where(low, zero_level[2], where(medium, zero_level[1], zero_level[0]))"/>
  <node name="gain" expr="where(low, per_kev[2], where(medium, per_kev[1], per_kev[0]))"/>

  <!-- A dead pixel has no gain, so its count fits no integer. `where` discards that fault. -->
  <node name="count" expr="int32(rint((reading - zero) / gain / kev_per_photon))"/>
  <output name="photons" expr="where(dead, 0, count)"/>
  <output name="photons_per_frame" expr="sum(photons, axis=(1, 2))"/>
</graph>
