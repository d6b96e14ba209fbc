"""What files of older format versions need in order to open. Nothing that we write uses it."""
