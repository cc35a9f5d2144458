<!-- How far each point is from a query. The differences never reach memory. -->
<graph name="distances">
  <input name="points" dtype="float32" shape="count, features"/>
  <input name="query" dtype="float32" shape="features"/>
  <output name="squared" expr="sum(square(points - query), axis=1)"/>
</graph>
