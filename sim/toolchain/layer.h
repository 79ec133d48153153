namespace stickler::toolchain {}
