<!-- Complex samples as amplitude and phase. -->
<graph name="polar">
  <input name="signal" dtype="complex64"/>
  <output name="amplitude" op="abs" inputs="signal"/>
  <output name="phase" op="angle" inputs="signal"/>
</graph>
