<!-- Recovers the sound from an FM signal, as a radio dongle records it: a file of I and Q bytes
     with no header. The frequency is how far the phase turns from one sample to the next. -->
<graph name="fm_discriminator">
  <input name="capture" format="raw" dtype="uint8" shape="samples, 2" file="capture.cu8"/>
  <param name="sample_rate" value="240000"/>

  <node name="i" expr="float32(capture[:, 0]) - 127.5"/>
  <node name="q" expr="float32(capture[:, 1]) - 127.5"/>
  <node name="signal" op="complex" inputs="i q"/>
  <node name="turn" expr="angle(signal[1:] * conj(signal[:-1]))"/>

  <output name="hertz" expr="turn * (sample_rate / (2 * pi))"/>
  <output name="peak_hertz" expr="max(abs(hertz))"/>
</graph>
