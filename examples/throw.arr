-- Finds the throw that puts a ball through a hoop, by differentiating a simulation of its flight.
import Diff

data V = V { x, y :: Double } deriving (Num, Fractional, Show)

size (V a b) = hypot a b

-- One step of `dt` seconds, under gravity and drag.
step :: Double -> (V, V) -> (V, V)
step dt (place, velocity) = (place + dt * faster, faster)
  where faster = velocity + dt * (V 0 (-9.81) - 0.02 * size velocity * velocity)

-- Where the ball is two seconds after it is thrown from a height of two metres.
flight :: V -> V
flight velocity = fst (iterateN 2000 (step 0.001) (V 0 2, velocity))

-- The squared distance by which a throw misses.
miss :: V -> V -> Double
miss target velocity = size (flight velocity - target) ^ 2

-- Gradient descent from a first guess. It gives the throw's velocity, and where the ball arrives.
aim :: V -> V -> (V, V)
aim target guess = (best, flight best)
  where best = iterateN 200 (\v -> v - 0.1 * grad (miss target) v) guess
