<!-- The smallest useful graph. Types and shapes that are not declared come from the files. -->
<graph name="add">
  <input name="a" file="a.npy"/>
  <input name="b" file="b.npy"/>
  <output name="total" op="add" inputs="a b"/>
</graph>
