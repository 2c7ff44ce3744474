defmodule Sdkpack.Target do
  @moduledoc false
  # The names of platforms, as an index spells them: `x86_64-linux-gnu`, `aarch64-darwin`.

  @architectures %{
    "x86_64" => "x86_64",
    "amd64" => "x86_64",
    "aarch64" => "aarch64",
    "arm64" => "aarch64",
    "riscv64" => "riscv64",
    "riscv64gc" => "riscv64",
    "powerpc64le" => "powerpc64le",
    "ppc64le" => "powerpc64le"
  }

  @spec host() :: String.t()
  def host do
    case List.to_string(:erlang.system_info(:system_architecture)) do
      "win32" -> "x86_64-windows-msvc"
      triple -> of_triple(triple)
    end
  end

  @doc "Our name for a compiler's triple, or the triple itself if we have none."
  @spec of_triple(String.t()) :: String.t()
  def of_triple(triple) do
    [first | words] = String.split(triple, "-")

    case {first, @architectures[first], system(Enum.reverse(words))} do
      # Older builds of Erlang say so on Apple's processors.
      {"arm", nil, "darwin"} -> "aarch64-darwin"
      {_, architecture, system} when nil in [architecture, system] -> triple
      {_, architecture, system} -> "#{architecture}-#{system}"
    end
  end

  @doc "Whether an SDK for `offered` works on `wanted`."
  @spec serves?(String.t(), String.t()) :: boolean()
  def serves?("universal-darwin", wanted), do: format(wanted) == :macho
  def serves?(offered, wanted), do: offered == wanted

  @spec format(String.t()) :: :elf | :macho | :pe
  def format(target) do
    cond do
      target =~ "-darwin" -> :macho
      target =~ "-windows" -> :pe
      true -> :elf
    end
  end

  # It gets the words from the last to the first, since a triple may or may not name a vendor.
  @spec system([String.t()]) :: String.t() | nil
  defp system(["linux" | _]), do: "linux-gnu"
  defp system([libc, "linux" | _]) when libc in ~w(gnu musl), do: "linux-#{libc}"
  defp system(["darwin" <> _version | _]), do: "darwin"
  defp system(["macos" <> _version | _]), do: "darwin"
  defp system(["windows" | _]), do: "windows-msvc"
  defp system(["msvc", "windows" | _]), do: "windows-msvc"
  defp system(["gnu" <> _, "windows" | _]), do: "windows-gnu"
  defp system(["mingw32" | _]), do: "windows-gnu"
  defp system(_), do: nil
end
