-- Calls the library of ../c/stats.arr, with nothing but `base`. Run it with `make`.
module Main (main) where

import Control.Exception (bracket, try)
import Control.Monad (unless)
import Foreign
import Foreign.C
import System.IO.Error (ioeGetErrorString)

foreign import ccall "stats_dot"
  c_dot :: Int64 -> Ptr Double -> Ptr Double -> Ptr Double -> IO CInt
foreign import ccall "stats_positives"
  c_positives :: Int64 -> Ptr Double -> Ptr (Ptr Double) -> Ptr Int64 -> IO CInt
foreign import ccall "stats_largest"
  c_largest :: Int64 -> Ptr Double -> Ptr Double -> IO CInt
foreign import ccall "stats_free" c_free :: Ptr a -> IO ()
foreign import ccall "stats_error" c_error :: IO CString

-- The message belongs to the system thread that made the call. `main` stays on one; under
-- `-threaded`, any other Haskell thread needs `runInBoundThread` around this.
checked :: IO CInt -> IO ()
checked call = do
  code <- call
  unless (code == 0) $ c_error >>= peekCString >>= fail

withVector :: [Double] -> (Int64 -> Ptr Double -> IO a) -> IO a
withVector xs use = withArrayLen xs (use . fromIntegral)

-- The value that a call leaves in its last parameter.
result :: Storable a => (Ptr a -> IO CInt) -> IO a
result call = alloca $ \place -> checked (call place) >> peek place

dot :: [(Double, Double)] -> IO Double
dot pairs = withVector xs $ \n px -> withArray ys $ \py -> result (c_dot n px py)
  where (xs, ys) = unzip pairs

positives :: [Double] -> IO [Double]
positives xs = withVector xs $ \n px -> alloca $ \size ->
  bracket (result (\place -> c_positives n px place size)) c_free $ \kept -> do
    count <- peek size
    peekArray (fromIntegral count) kept

largest :: [Double] -> IO Double
largest xs = withVector xs $ \n px -> result (c_largest n px)

main :: IO ()
main = do
  let xs = [1, -2, 3, -4]
  putStrLn . ("dot: " ++) . show =<< dot (zip xs xs)
  putStrLn . unwords . ("positives:" :) . map show =<< positives xs
  putStrLn . either ioeGetErrorString show =<< try (largest [])
