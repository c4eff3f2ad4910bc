-- Fits a rising trend and a yearly cycle to the carbon dioxide in the air, by least squares.
import LinAlg (lstsq)
import Stats (std)

-- A row of co2.csv. A date arrives as days since 1970, and some weeks have no reading.
data Week = Week { date :: Int, co2 :: Maybe Double }

data Fit = Fit { level, risePerYear, typicalError :: Double } deriving Show

-- The readings, each with its year.
readings :: [Week] -> [(Double, Double)]
readings weeks = [(1970 + fromIntegral day / 365.25, ppm) | Week day (Just ppm) <- weeks]

-- The model is a weighted sum of these functions of time.
terms :: Double -> [Double]
terms year = [1, t, t * t] ++ [wave (2 * pi * k * t) | k <- [1, 2], wave <- [sin, cos]]
  where t = year - 1980

fit :: [Week] -> [Double]
fit weeks = lstsq (map terms years) values
  where (years, values) = unzip (readings weeks)

predict :: [Double] -> Double -> Double
predict weights year = dot weights (terms year)

-- The fitted curve, as pairs of a year and a level.
curve :: [Double] -> Double -> Double -> [(Double, Double)]
curve weights first final = [(year, predict weights year) | year <- linspace first final 1000]

main :: [Week] -> Fit
main weeks = Fit (rounded (weights ! 0)) (rounded (weights ! 1)) (rounded (std errors))
  where
    rounded x = fromIntegral (round (100 * x)) / 100
    weights = fit weeks
    errors = [ppm - predict weights year | (year, ppm) <- readings weeks]
