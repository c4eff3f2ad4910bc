"""Kernels to loop nests: addresses, threads, reduction trees and vectors."""
