#include <curl/curl.h>
#include <string.h>

int main(void) {
  CURL *curl = curl_easy_init();
  int differs = strcmp(curl_easy_escape(curl, "a b", 0), "a%20b");
  curl_easy_cleanup(curl);
  return differs != 0;
}
