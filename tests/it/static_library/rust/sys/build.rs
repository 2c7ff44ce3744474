//! Repeats what `for_cargo` printed in the test, which spares a second build of sdkpack.

fn main() {
    print!("{}", include_str!("printed"));
}
