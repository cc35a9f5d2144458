<!-- Moves a model's weights part of the way towards a fine-tuned copy. The sums are in float32,
     so that the result is rounded to 16 bits only once. -->
<graph name="weight_merge">
  <input name="base" file="base.npy"/>
  <input name="tuned" file="tuned.npy"/>
  <param name="share" value="0.35"/>

  <node name="change" expr="float32(tuned) - float32(base)"/>
  <output name="merged" expr="bfloat16(float32(base) + share * change)"/>
  <output name="largest_change" expr="max(abs(change))"/>
</graph>
