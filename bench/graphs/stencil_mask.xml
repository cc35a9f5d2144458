<!-- Takes each bit from one bitmap or the other. No row is a whole number of vectors long. -->
<graph name="stencil_mask">
  <input name="front" dtype="uint8" shape="rows, cols"/>
  <input name="back" dtype="uint8" shape="rows, cols"/>
  <input name="stencil" dtype="uint8" shape="cols"/>
  <output name="picture" expr="(front &amp; stencil) | (back &amp; ~stencil)"/>
</graph>
