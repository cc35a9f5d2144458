<!-- Prepares camera frames for a neural network: crops a border, turns BGR into RGB, standardises
     each colour, and gives each a plane of its own. -->
<graph name="image_preprocessing">
  <input name="frames" dtype="uint8" shape="batch, height, width, 3" file="frames.npy"/>
  <param name="border" value="2"/>
  <const name="centre" dtype="float32" shape="3" value="0.485, 0.456, 0.406"/>
  <const name="spread" dtype="float32" shape="3" value="0.229, 0.224, 0.225"/>

  <node name="crop" expr="frames[:, border:height - border, border:width - border]"/>
  <node name="standard" expr="(float32(crop[..., ::-1]) / 255 - centre) / spread"/>
  <output name="planes" expr="transpose(standard, (0, 3, 1, 2))"/>
</graph>
