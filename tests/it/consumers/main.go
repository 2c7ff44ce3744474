package main

// #cgo pkg-config: demo
// #include <api.h>
import "C"

import "os"

func main() {
	if C.demo() != 42 {
		os.Exit(1)
	}
}
