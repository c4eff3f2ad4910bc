-- Fine-tuning GPT-2 with Adam.
module Train (State (..), loss, gradient, step) where

import Diff
import GPT2
import NN (crossEntropy)

-- The weights, and the running means of their gradient and of its square.
data State = State { weights, first, second :: Model }

-- How badly the model predicts each token of a text from those before it.
loss :: Int -> [Int] -> Model -> Float
loss heads text model = crossEntropy (logits heads model (init text)) (tail text)

gradient :: Int -> [Int] -> Model -> (Float, Model)
gradient heads text = valueAndGrad (loss heads text)

-- Step `t` of Adam, from 1. Gives the loss before the step, and the state after it.
step :: Int -> Float -> Int -> [Int] -> State -> (Float, State)
step heads rate t text (State model m v) = (before, State (model - rate * direction) m' v')
  where
    (before, g) = gradient heads text model
    m' = 0.9 * m + 0.1 * g
    v' = 0.999 * v + 0.001 * g * g
    direction = unbiased 0.9 m' / (sqrt (unbiased 0.999 v') + 1e-8)
    unbiased :: Float -> Model -> Model
    unbiased decay average = average / (1 - decay ^ t)
