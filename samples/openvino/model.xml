<?xml version="1.0"?>
<!-- Camera frames, BGR and channels last, become the input of a neural network. The constants are
     in model.bin. The sizes written '?' come from the data, or from -p d0=8 -p d1=224 ... -->
<net name="openvino" version="11">
  <layers>
    <layer id="0" name="frames" type="Parameter" version="opset8">
      <data shape="?,?,?,3" element_type="u8"/>
      <output><port id="0" precision="U8" names="frames"/></output>
    </layer>
    <layer id="1" name="blue_last" type="Const" version="opset8">
      <data element_type="i64" shape="3" offset="0" size="24"/>
      <output><port id="0" precision="I64"/></output>
    </layer>
    <layer id="2" name="channel_axis" type="Const" version="opset8">
      <data element_type="i64" shape="" offset="24" size="8"/>
      <output><port id="0" precision="I64"/></output>
    </layer>
    <layer id="3" name="rgb" type="Gather" version="opset8">
      <data batch_dims="0"/>
      <input><port id="0"/><port id="1"/><port id="2"/></input>
      <output><port id="3" precision="U8"/></output>
    </layer>
    <layer id="4" name="levels" type="Convert" version="opset8">
      <data destination_type="f32"/>
      <input><port id="0"/></input>
      <output><port id="1" precision="FP32"/></output>
    </layer>
    <layer id="5" name="mean_compressed" type="Const" version="opset8">
      <data element_type="f16" shape="3" offset="32" size="6"/>
      <output><port id="0" precision="FP16"/></output>
    </layer>
    <layer id="6" name="mean" type="Convert" version="opset8">
      <data destination_type="f32"/>
      <input><port id="0"/></input>
      <output><port id="1" precision="FP32"/></output>
    </layer>
    <layer id="7" name="centred" type="Subtract" version="opset8">
      <data auto_broadcast="numpy"/>
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32"/></output>
    </layer>
    <layer id="8" name="spread" type="Const" version="opset8">
      <data element_type="f32" shape="3" offset="38" size="12"/>
      <output><port id="0" precision="FP32"/></output>
    </layer>
    <layer id="9" name="scaled" type="Divide" version="opset8">
      <data auto_broadcast="numpy"/>
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32"/></output>
    </layer>
    <layer id="10" name="channels_first" type="Const" version="opset8">
      <data element_type="i64" shape="4" offset="50" size="32"/>
      <output><port id="0" precision="I64"/></output>
    </layer>
    <layer id="11" name="planes" type="Transpose" version="opset8">
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32" names="tensor"/></output>
    </layer>
    <layer id="12" name="result" type="Result" version="opset8">
      <input><port id="0"/></input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="3" to-port="0"/>
    <edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
    <edge from-layer="2" from-port="0" to-layer="3" to-port="2"/>
    <edge from-layer="3" from-port="3" to-layer="4" to-port="0"/>
    <edge from-layer="5" from-port="0" to-layer="6" to-port="0"/>
    <edge from-layer="4" from-port="1" to-layer="7" to-port="0"/>
    <edge from-layer="6" from-port="1" to-layer="7" to-port="1"/>
    <edge from-layer="7" from-port="2" to-layer="9" to-port="0"/>
    <edge from-layer="8" from-port="0" to-layer="9" to-port="1"/>
    <edge from-layer="9" from-port="2" to-layer="11" to-port="0"/>
    <edge from-layer="10" from-port="0" to-layer="11" to-port="1"/>
    <edge from-layer="11" from-port="2" to-layer="12" to-port="0"/>
  </edges>
</net>
