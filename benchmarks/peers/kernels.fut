-- The kernels in Futhark. An entry `kernel_way` is another way to compute `kernel`.
--
-- The multicore back end leaves vectorisation to the C compiler. So inner loops are sequential,
-- unchecked and along rows, and a maximum is a comparison, since `f32.max` calls `fmaxf`.
-- A flattened array is `opaque`, or each index into it would be divided into one for each axis.

def larger32 (a: f32) b = if a > b then a else b
def larger64 (a: f64) b = if a > b then a else b
def each f xs = #[sequential] map f xs

entry logSumExps (xs: []f64) =
  let top = reduce_comm larger64 (-1e308) xs
  in top + f64.log (f64.sum (map (\x -> f64.exp (x - top)) xs))

entry blackScholes [n] (rate: f64) (vol: f64) (spots: [n]f64) (strikes: [n]f64) (times: [n]f64) =
  let cdf x = 0.5 * (1 + f64.erf (x * f64.sqrt 0.5))
  let call spot strike years =
    let spread = vol * f64.sqrt years
    let d = (f64.log (spot / strike) + (rate + vol * vol / 2) * years) / spread
    in spot * cdf d - strike * f64.exp (-rate * years) * cdf (d - spread)
  in map3 call spots strikes times

def softmax [n] (scale: f32) (xs: [n]f32) =
  let top = loop t = -3e38 for x in xs do larger32 t x
  let es = each (\x -> f32.exp ((x - top) * scale)) xs
  let share = 1 / (loop t = 0 for e in es do t + e)
  in each (* share) es

entry rowSoftmax (xss: [][]f32) = #[unsafe] map (softmax 1) xss

entry rowLayerNorm [n] (gain: [n]f32) (bias: [n]f32) (xss: [][n]f32) =
  let normalise xs =
    let centre = (loop t = 0 for x in xs do t + x) / f32.i64 n
    let squares = loop t = 0 for x in xs do t + (x - centre) * (x - centre)
    let scale = 1 / f32.sqrt (squares / f32.i64 n + 1e-5)
    in #[sequential] map3 (\x g b -> (x - centre) * scale * g + b) xs gain bias
  in #[unsafe] map normalise xss

entry forces [n] (xs: [n]f64) (ys: [n]f64) (zs: [n]f64) (masses: [n]f64) =
  let pulled a b c =
    loop (x, y, z) = (0, 0, 0) for j < n do
      let (dx, dy, dz) = (xs[j] - a, ys[j] - b, zs[j] - c)
      let r2 = dx * dx + dy * dy + dz * dz + 1e-3
      let s = masses[j] / (r2 * f64.sqrt r2)
      in (x + s * dx, y + s * dy, z + s * dz)
  in #[unsafe] unzip3 (map3 pulled xs ys zs)

entry mandelbrot (limit: i64) (res: []f64) (ims: []f64) =
  let escape im re =
    (loop (i, x, y) = (0, 0, 0) while i < limit && x * x + y * y <= 4 do
       (i + 1, x * x - y * y + re, 2 * x * y + im)).0
  in map (\im -> map (escape im) res) ims

-- Vectorised by hand: neighbouring points advance under a mask until all have escaped.
entry mandelbrot_lanes [n] (limit: i64) (res: [n]f64) (ims: []f64) =
  let row im =
    loop counts = replicate n 0i64 for start in 0..32..<n do
      let lanes = i64.min 32 (n - start)
      let (counts, _, _, _, _) =
        loop (counts, xs, ys, step, live) = (counts, replicate 32 0f64, replicate 32 0f64, 0, 1)
        while step < limit && live > 0 do
          let (counts, xs, ys, live) =
            loop (counts, xs, ys, live) = (counts, xs, ys, 0) for j < lanes do
              let (x, y) = (xs[j], ys[j])
              let inside = i64.bool (x * x + y * y <= 4)
              let kept = f64.i64 inside
              in ( counts with [start + j] = counts[start + j] + inside
                 , xs with [j] = kept * (x * x - y * y + res[start + j] - 4) + 4
                 , ys with [j] = kept * (2 * x * y + im)
                 , live + inside )
          in (counts, xs, ys, step + 1, live)
      in counts
  in #[unsafe] map row ims

entry jacobi [m] [n] (steps: i64) (grid: [m][n]f64) =
  #[unsafe]
  loop u = grid for _step < steps do
    tabulate_2d m n (\i j ->
      if i == 0 || j == 0 || i == m - 1 || j == n - 1 then u[i, j]
      else 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]))

-- Sweeps the rows as one run, with no branch in it, and then restores the border.
entry jacobi_rows [m] [n] (steps: i64) (grid: [m][n]f64) =
  #[unsafe]
  loop u = grid for _step < steps do
    let flat = opaque (flatten u)
    in tabulate m (\i ->
         let at = n * i64.max 1 (i64.min (m - 2) i)
         let row = each (\j -> 0.25 * (flat[at + j - n] + flat[at + j + n] + flat[at + j - 1] + flat[at + j + 1]))
                        (iota n)
         let row = loop row for j < (if i == 0 || i == m - 1 then n else 0) do row with [j] = u[i, j]
         in (row with [0] = u[i, 0]) with [n - 1] = u[i, n - 1])

entry nearest [k] [d] (centres: [k][d]f64) (points: [][d]f64) =
  let closest (p: [d]f64) =
    (loop (best, least) = (0, 1e308) for c < k do
       let distance = loop t = 0 for j < d do t + (p[j] - centres[c, j]) * (p[j] - centres[c, j])
       in if distance < least then (c, distance) else (best, least)).0
  in #[unsafe] map closest points

-- The sum of `f k j` over k, for each j.
def addRows (count: i64) (n: i64) (f: i64 -> i64 -> f64) =
  loop acc = replicate n 0 for k < count do
    loop acc for j < n do acc with [j] = acc[j] + f k j

entry columnSquares [m] [n] (xs: [m][n]f64) =
  let bands = 16
  let band b =
    let (lo, hi) = (b * m / bands, (b + 1) * m / bands)
    in addRows (hi - lo) n (\i j -> xs[lo + i, j] * xs[lo + i, j])
  let parts = #[unsafe] tabulate bands band
  in #[unsafe] addRows bands n (\b j -> parts[b, j])

entry runningSquares (xs: []f64) = scan (+) 0 (map (\x -> x * x) xs)

entry upperHalf (xs: []f64) = filter (> 0.5) xs

-- Stores every element and advances past those it keeps, so that no branch is mispredicted.
entry upperHalf_serial [n] (xs: [n]f64) =
  let (out, count) =
    #[unsafe]
    loop (out, count) = (#[scratch] replicate n 0, 0) for x in xs do
      (out with [count] = x, count + i64.bool (x > 0.5))
  in take count out

entry histogram (xs: []f64) = hist (+) 0i64 256 (map (\x -> i64.f64 (x * 256)) xs) (map (const 1) xs)

entry histogram_parts [n] (xs: [n]f64) =
  let count p =
    loop counts = replicate 256 0i64 for x in xs[p * n / 16 : (p + 1) * n / 16] do
      let bin = i64.f64 (x * 256) in counts with [bin] = counts[bin] + 1
  in #[unsafe] map i64.sum (transpose (tabulate 16 count))

-- Adds a row times a matrix to `acc`, four of the matrix's rows at a time.
def addProduct [k] [n] (acc: *[n]f32) (row: [k]f32) (b: [k][n]f32) : *[n]f32 =
  let acc =
    loop acc for q < k / 4 do
      let p = 4 * q
      let (w, x, y, z) = (row[p], row[p + 1], row[p + 2], row[p + 3])
      in loop acc for j < n do
           acc with [j] = acc[j] + w * b[p, j] + x * b[p + 1, j] + y * b[p + 2, j] + z * b[p + 3, j]
  in loop acc for p in k / 4 * 4 ..< k do loop acc for j < n do acc with [j] = acc[j] + row[p] * b[p, j]

def times [k] [n] (row: [k]f32) (b: [k][n]f32) = addProduct (replicate n 0) row b

entry product32 [k] (a: [][k]f32) (b: [k][]f32) = #[unsafe] map (\row -> times row b) a

entry attention [h] [n] [d] (qs: [h][n][d]f32) (ks: [h][n][d]f32) (vs: [h][n][d]f32) =
  let scale = 1 / f32.sqrt (f32.i64 d)
  let attend q (k: [n][d]f32) v =
    let columns =
      loop t = replicate d (replicate n 0) for i < n do loop t for j < d do t with [j, i] = k[i, j]
    in map (\row -> times (softmax scale (times row columns)) v) q
  in #[unsafe] map3 attend qs ks vs

-- A plane is one run of the image's width, whose last two columns are then dropped.
entry convBlock [b] [o] [c] [h] [w] (weights: [o][c][3][3]f32) (centre: [o]f32) (variance: [o]f32)
                (gain: [o]f32) (bias: [o]f32) (images: [b][c][h][w]f32) =
  let (rows, columns, flat) = (h - 2, w - 2, opaque (flatten_4d images))
  let run = rows * w - 2
  let plane n f =
    let sums =
      loop acc = replicate run 0 for k < c do
        let taps y = (weights[f, k, y, 0], weights[f, k, y, 1], weights[f, k, y, 2])
        let (top, middle, bottom, at) = (taps 0, taps 1, taps 2, (n * c + k) * h * w)
        let line (x, y, z) i = x * flat[i] + y * flat[i + 1] + z * flat[i + 2]
        in loop acc for j < run do
             acc with [j] = acc[j] + line top (at + j) + line middle (at + w + j) + line bottom (at + 2 * w + j)
    let scale = gain[f] / f32.sqrt (variance[f] + 1e-5)
    let shift = bias[f] - centre[f] * scale
    in #[sequential] tabulate_2d rows columns (\y x -> larger32 0 (sums[y * w + x] * scale + shift))
  in #[unsafe] unflatten (tabulate (b * o) (\i -> plane (i / o) (i % o)))
