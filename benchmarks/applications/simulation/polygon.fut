-- The inner loop is over the edges, whose constants are computed once.
entry run [k] [n] (ax: [k]f64) (ay: [k]f64) (xs: [n]f64) (ys: [n]f64) =
  let by = rotate 1 ay
  let (dx, dy) = (map2 (-) (rotate 1 ax) ax, map2 (-) by ay)
  let (ux, uy, slope) = unzip3 (map2 (\x y -> let s = x * x + y * y in (x / s, y / s, x / y)) dx dy)
  let (by, dx, dy, ux, uy, slope) = opaque (manifest by, dx, dy, ux, uy, slope)
  let smaller (a: f64) b = if a < b then a else b
  let signed px py =
    let (least, crossings) =
      loop (least, crossings) = (f64.inf, 0i64) for e < k do
        let (x, y) = (px - ax[e], py - ay[e])
        let t = smaller (x * ux[e] + y * uy[e]) 1
        let t = if t > 0 then t else 0
        let (u, v) = (x - t * dx[e], y - t * dy[e])
        let crosses = i64.bool ((ay[e] > py) != (by[e] > py)) & i64.bool (x < y * slope[e])
        in (smaller (u * u + v * v) least, crossings + crosses)
    in f64.sqrt least * f64.i64 (1 - 2 * (crossings & 1))
  in #[unsafe] map2 signed xs ys
