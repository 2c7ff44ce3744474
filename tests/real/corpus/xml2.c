#include <libxml/parser.h>
#include <libxml/tree.h>

int main(void) {
  xmlDocPtr document = xmlReadMemory("<story/>", 8, "story.xml", NULL, 0);
  return xmlStrcmp(xmlDocGetRootElement(document)->name, BAD_CAST "story") != 0;
}
