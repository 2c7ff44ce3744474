// The C++ API of this package is of no use, since it lacks files that its headers include.
#include "duckdb.h"

int main(void) {
  duckdb_database database;
  duckdb_connection connection;
  duckdb_result result;
  duckdb_open(NULL, &database);
  duckdb_connect(database, &connection);
  duckdb_query(connection, "SELECT 42", &result);
  return duckdb_value_int32(&result, 0, 0) != 42;
}
