<!-- A vegetation index from two Landsat bands, with NaN wherever the sky was not clear.
     Both outputs come from one pass over the inputs. -->
<graph name="ndvi">
  <input name="red" dtype="uint16" shape="rows, cols" file="red.npy"/>
  <input name="nir" dtype="uint16" shape="rows, cols" file="nir.npy"/>
  <input name="qa" dtype="uint16" shape="rows, cols" file="qa.npy"/>

  <!-- Stored counts become reflectance. -->
  <param name="scale" value="2.75e-5"/>
  <param name="offset" value="-0.2"/>
  <node name="visible" expr="scale * float32(red) + offset"/>
  <node name="infrared" expr="scale * float32(nir) + offset"/>

  <!-- The lowest five QA bits flag fill, cloud edge, cirrus, cloud and shadow. -->
  <output name="clear" expr="get_bits(qa, 0, 5) == 0"/>
  <output name="ndvi" expr="where(clear, (infrared - visible) / (infrared + visible), nan)"/>
</graph>
