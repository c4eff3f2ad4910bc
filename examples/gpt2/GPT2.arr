-- GPT-2: from the tokens of a text to a score for each token that might follow.
module GPT2 (Model (..), Layer (..), Linear (..), Norm (..), Cache (..), logits, feed, pick) where

import NN (layerNorm, softmax)

---- The weights. Arithmetic works on them field by field, as an optimiser needs.

data Model = Model
  { meanings :: [[Float]]  -- a row for each token of the vocabulary
  , places   :: [[Float]]  -- a row for each position in a text
  , layers   :: [Layer]
  , lastNorm :: Norm
  } deriving (Num, Fractional, Floating)

data Layer = Layer
  { norm1 :: Norm, intoHeads, fromHeads :: Linear
  , norm2 :: Norm, widen, narrow :: Linear
  } deriving (Num, Fractional, Floating)

data Linear = Linear { weight :: [[Float]], bias :: [Float] } deriving (Num, Fractional, Floating)

data Norm = Norm { gain, shift :: [Float] } deriving (Num, Fractional, Floating)

---- The model

-- A text, with a row of features for each of its tokens.
type Text = [[Float]]

-- For each token, the scores of the one after it.
logits :: Int -> Model -> [Int] -> [[Float]]
logits heads model tokens = map (scores model) (foldl' layer (embed model 0 tokens) (layers model))
  where
    layer text l = let [queries, keys, values] = project l text
                    in finish l text (attention heads 0 queries keys values)

embed :: Model -> Int -> [Int] -> Text
embed model start = imap (\i token -> meanings model ! token + places model ! (start + i))

scores :: Model -> [Float] -> [Float]
scores model = matvec (meanings model) . normalise (lastNorm model)

-- A layer begins with the queries, keys and values of the tokens.
project :: Layer -> Text -> [Text]
project l = split 3 . linear (intoHeads l) . map (normalise (norm1 l))

-- It then adds to the text twice: what each token found in the others, and what it makes of that.
finish :: Layer -> Text -> Text -> Text
finish l text found = mixed + feedForward (map (normalise (norm2 l)) mixed)
  where
    mixed = text + linear (fromHeads l) found
    feedForward = linear (narrow l) . gelu . linear (widen l)

-- In each head, a token takes a mean of the values up to its own, weighted by how well their keys
-- match its query. The first query is that of the token at `start`.
attention :: Int -> Int -> Text -> Text -> Text -> Text
attention heads start qs ks vs = join (zipWith3 attend (split heads qs) (split heads ks) (split heads vs))
  where
    attend queries keys values = matmul (imap (weights keys) queries) values
    weights keys i query = softmax (imap (\j key -> if j <= start + i then match query key else -infinity) keys)
    match query key = dot query key / sqrt (fromIntegral (length key))

---- Its parts

linear :: Linear -> Text -> Text
linear (Linear w b) text = matmul text w + b

normalise :: Norm -> [Float] -> [Float]
normalise (Norm g s) = layerNorm 1e-5 g s

-- GPT-2 was trained with this approximation of `NN.gelu`.
gelu :: Floating a => a -> a
gelu x = 0.5 * x * (1 + tanh (sqrt (2 / pi) * (x + 0.044715 * x ^ 3)))

-- Cuts a text into `n` narrower ones.
split :: Int -> Text -> [Text]
split n = transpose . map (\row -> chunksOf (length row `div` n) row)

-- Puts texts side by side.
join :: [Text] -> Text
join = map concat . transpose

---- Writing

-- For each layer, the keys and the values of the tokens so far, and room for those to come.
data Cache = Cache { pastKeys, pastValues :: [Text] }

-- Reads more tokens, of which the first is at `start`. Gives the scores of the one after them, and
-- the cache with their keys and values in it.
feed :: Int -> Model -> Int -> [Int] -> Cache -> ([Float], Cache)
feed heads model start tokens cache = (scores model (last digested), filled)
  where
    end = start + length tokens
    (digested, filled) = foldl' layer (embed model start tokens, cache) (zip [0 ..] (layers model))
    layer (text, Cache ks vs) (k, l) = (finish l text found, Cache ks' vs')
      where
        [queries, keys, values] = project l text
        store rows = updateSlice (k, start) (k + 1, end) (1, 1) [rows]
        (ks', vs') = (store keys ks, store values vs)
        found = attention heads start queries (take end (ks' ! k)) (take end (vs' ! k))

-- Draws a token by its score, given a `chance` between 0 and 1. The lower the temperature, the more
-- the best scores are favoured.
pick :: Float -> Float -> [Float] -> Int
pick temperature chance row = searchSorted shares (chance * last shares)
  where shares = cumsum (softmax (row / temperature))
