<!-- The phase difference between two radar passes over the same ground.
     ":C" conjugates an operand as it is read. -->
<graph name="interferogram">
  <input name="reference" dtype="complex64" shape="lines, samples" file="reference.npy"/>
  <input name="repeat_pass" dtype="complex64" shape="lines, samples" file="repeat_pass.npy"/>
  <output name="product" op="multiply" inputs="reference repeat_pass:C"/>
  <output name="fringes" op="angle" inputs="product"/>
</graph>
