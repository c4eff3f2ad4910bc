-- What guest.c calls.
module Guest (cube, at, held) where

cube :: Matrix n n Float -> Matrix n n Float
cube a = a `matmul` a `matmul` a

at :: Int -> Int -> Int
at n i = materialize (map (^ 2) (iota n)) ! i

foreign import ccall "meet" meet :: Int -> Int

held :: Int -> Int
held n = squares ! meet (squares ! 1 + 2) where squares = materialize (map (^ 2) (iota n))
