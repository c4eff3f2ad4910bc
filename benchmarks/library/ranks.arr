-- The place of each score in the rising order, with earlier ties first.
run :: [Double] -> [Int]
run scores = scatter places (argsort scores) places
  where places = iota (length scores)
