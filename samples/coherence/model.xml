<!-- How alike two radar images are, from 0 to 1, in cells of a few pixels.
     Slices and reshapes are views: cutting the images into cells copies nothing. -->
<graph name="coherence">
  <input name="reference" dtype="complex64" shape="lines, samples" file="reference.npy"/>
  <input name="repeat_pass" dtype="complex64" shape="lines, samples" file="repeat_pass.npy"/>
  <param name="down" value="4"/>
  <param name="across" value="5"/>

  <!-- Axes 1 and 3 run within a cell. Pixels that do not fill a cell are left out. -->
  <node name="u" expr="reshape(reference[:lines // down * down, :samples // across * across],
                               (lines // down, down, samples // across, across))"/>
  <node name="v" expr="reshape(repeat_pass[:lines // down * down, :samples // across * across],
                               (lines // down, down, samples // across, across))"/>

  <node name="correlation" expr="mean(u * conj(v), axis=(1, 3))"/>
  <node name="u_power" expr="mean(square(real(u)) + square(imag(u)), axis=(1, 3))"/>
  <node name="v_power" expr="mean(square(real(v)) + square(imag(v)), axis=(1, 3))"/>
  <output name="coherence" expr="abs(correlation) / sqrt(u_power * v_power)"/>
  <output name="phase" expr="angle(correlation)"/>
</graph>
