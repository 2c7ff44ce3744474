/* A binding of libcurl: a plain function for ctypes, and with -DNIF one for Erlang. */
#include <curl/curl.h>
#include <stdio.h>

static size_t keep(char *bytes, size_t size, size_t count, void *body) {
  snprintf(body, CURL_ERROR_SIZE, "%.*s", (int)(size * count), bytes);
  return size * count;
}

/* Gives the body, or else the error. */
const char *get(const char *url, const char *certificate) {
  static char text[CURL_ERROR_SIZE];
  CURL *curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, url);
  curl_easy_setopt(curl, CURLOPT_CAINFO, certificate);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, text);
  CURLcode code = curl_easy_perform(curl);
  curl_easy_cleanup(curl);
  return code == CURLE_OK ? text : curl_easy_strerror(code);
}

#ifdef NIF
#include <erl_nif.h>

static ERL_NIF_TERM nif_get(ErlNifEnv *env, int count, const ERL_NIF_TERM arguments[]) {
  char url[256], certificate[256];
  if (enif_get_string(env, arguments[0], url, sizeof url, ERL_NIF_LATIN1) <= 0 ||
      enif_get_string(env, arguments[1], certificate, sizeof certificate, ERL_NIF_LATIN1) <= 0)
    return enif_make_badarg(env);
  return enif_make_string(env, get(url, certificate), ERL_NIF_LATIN1);
}

static ErlNifFunc functions[] = {{"get", 2, nif_get, ERL_NIF_DIRTY_JOB_IO_BOUND}};
ERL_NIF_INIT(Elixir.Curl, functions, NULL, NULL, NULL, NULL)
#endif
