<!-- Reverses the bits of each word by swapping ever larger groups of them. -->
<graph name="bit_reversal">
  <input name="words" dtype="uint32"/>
  <node name="ones" expr="(words >> 1 &amp; 0x55555555) | (words &amp; 0x55555555) &lt;&lt; 1"/>
  <node name="twos" expr="(ones >> 2 &amp; 0x33333333) | (ones &amp; 0x33333333) &lt;&lt; 2"/>
  <node name="fours" expr="(twos >> 4 &amp; 0x0F0F0F0F) | (twos &amp; 0x0F0F0F0F) &lt;&lt; 4"/>
  <node name="bytes" expr="(fours >> 8 &amp; 0x00FF00FF) | (fours &amp; 0x00FF00FF) &lt;&lt; 8"/>
  <output name="reversed" expr="(bytes >> 16 &amp; 0xFFFF) | (bytes &amp; 0xFFFF) &lt;&lt; 16"/>
</graph>
