fn main() -> Result<(), &'static str> {
    let expression = std::env::args().nth(1).ok_or("pass an expression, such as \"2 + 3\"")?;
    let value = calc::evaluate(&expression).ok_or("that is no expression")?;
    println!("{value}");
    Ok(())
}
