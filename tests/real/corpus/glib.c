#include <glib.h>
#include <glib/gstdio.h>

int main(void) {
  GString *text = g_string_new("Hello");
  g_string_append_printf(text, ", %d", 42);
  return g_strcmp0(text->str, "Hello, 42") != 0;
}
