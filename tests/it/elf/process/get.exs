defmodule Curl do
  def load, do: :erlang.load_nif(~c"./get_nif", 0)
  def get(_url, _certificate), do: :erlang.nif_error(:not_loaded)
end

digest = :crypto.hash(:sha256, "")
:ok = Curl.load()
[url, certificate] = Enum.map(System.argv(), &to_charlist/1)
IO.puts(Curl.get(url, certificate))
^digest = :crypto.hash(:sha256, "")
IO.puts(:stderr, File.read!("/proc/self/maps"))
