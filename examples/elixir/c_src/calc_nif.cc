#include <erl_nif.h>

#include <cstring>
#include <stdexcept>

#include "calc/calc.h"

static ERL_NIF_TERM Evaluate(ErlNifEnv* env, int, const ERL_NIF_TERM arguments[]) {
  ErlNifBinary text;
  if (!enif_inspect_binary(env, arguments[0], &text)) return enif_make_badarg(env);
  try {
    long value = calc::Evaluate(std::string(text.data, text.data + text.size)).body.value;
    return enif_make_tuple2(env, enif_make_atom(env, "ok"), enif_make_long(env, value));
  } catch (const std::invalid_argument& error) {
    ERL_NIF_TERM message;
    std::size_t length = std::strlen(error.what());
    std::memcpy(enif_make_new_binary(env, length, &message), error.what(), length);
    return enif_make_tuple2(env, enif_make_atom(env, "error"), message);
  }
}

static ErlNifFunc functions[] = {{"evaluate", 1, Evaluate, 0}};

ERL_NIF_INIT(Elixir.Calc, functions, nullptr, nullptr, nullptr, nullptr)
