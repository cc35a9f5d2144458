<!-- Takes the camera and the beam out of X-ray images. Frames taken with the beam off, and with
     nothing in it, are averaged once and then broadcast over every projection. -->
<graph name="flat_field">
  <input name="projections" shape="angles, rows, cols" file="projections.npy"/>
  <input name="beam_only" shape="beam_frames, rows, cols" file="beam_only.npy"/>
  <input name="beam_off" shape="dark_frames, rows, cols" file="beam_off.npy"/>

  <node name="background" expr="mean(float32(beam_off), axis=0)"/>
  <node name="beam" expr="mean(float32(beam_only), axis=0) - background"/>

  <!-- The limits keep dead pixels and noise away from the division and the logarithm. -->
  <output name="transmission" expr="clip((projections - background) / maximum(beam, 1), 1e-4, 1)"/>
  <output name="attenuation" expr="-log(transmission)"/>
</graph>
