#include "duckdb.hpp"

int main() {
  duckdb::DuckDB database(nullptr);
  duckdb::Connection connection(database);
  return connection.Query("SELECT 42")->GetValue(0, 0).ToString() != "42";
}
