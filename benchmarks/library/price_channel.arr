import Stats

-- Where the mean of each 250 prices lies between their lowest and their highest.
run :: [Double] -> [Double]
run prices = (rollingMean 250 prices - low) / (rollingMax 250 prices - low)
  where low = rollingMin 250 prices
