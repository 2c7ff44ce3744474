#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/ssl.h>

int main(void) {
  unsigned char digest[EVP_MAX_MD_SIZE];
  EVP_Digest("abc", 3, digest, NULL, EVP_sha256(), NULL);
  return !SSL_CTX_new(TLS_client_method()) || digest[0] != 0xba;
}
