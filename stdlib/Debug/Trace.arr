-- Printing from a running program, and assertions. See docs/debugging.md.
module Debug.Trace (trace, traceId, traceShow, traceShowId, traceWith, traceShowWith, assert) where

import Arr.Base
import Arr.Output
import Arr.Text

-- `trace text x` is `x`. When that is needed, it first prints the text on standard error.
trace :: String -> a -> a
trace text x = written text `seq` x

-- Prints a string, and gives it.
traceId :: String -> String
traceId text = trace text text

-- `traceShow a x` prints `a`, and gives `x`.
traceShow :: Show a => a -> b -> b
traceShow = trace . show

-- Prints a value, and gives it.
traceShowId :: Show a => a -> a
traceShowId x = traceShow x x

-- `traceWith f x` prints the string `f x`, and gives `x`.
traceWith :: (a -> String) -> a -> a
traceWith f x = trace (f x) x

-- `traceShowWith f x` prints `f x`, such as its `shape`, and gives `x`.
traceShowWith :: Show b => (a -> b) -> a -> a
traceShowWith f x = traceShow (f x) x

-- `assert condition x` is `x` if the condition holds, and otherwise an error.
assert :: Bool -> a -> a
assert condition = require condition "AssertionFailed: the condition does not hold" []
