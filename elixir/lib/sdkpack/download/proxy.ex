defmodule Sdkpack.Download.Proxy do
  @moduledoc false
  # Which proxy a URL goes through, by curl's rules.

  alias Sdkpack.{Error, Settings, Url}

  @spec for_url!(Url.t()) :: Url.t() | nil
  def for_url!(url) do
    {_, exemptions} = variable("no_proxy") || {nil, ""}

    exempt? =
      exemptions |> String.downcase() |> String.split([",", " "]) |> Enum.any?(&exempts?(&1, url))

    with false <- exempt?,
         {name, value} <- variable("#{url.scheme}_proxy") || variable("all_proxy") do
      parse!(name, value)
    else
      _ -> nil
    end
  end

  @doc "An entry is `*`, a domain with its subdomains, an address or a network, and may have a port."
  @spec exempts?(String.t(), Url.t()) :: boolean()
  def exempts?(entry, %{host: host}) when entry in ["*", host], do: true

  def exempts?(entry, %{host: host, port: port}) do
    case String.split(entry, "/") do
      [network, prefix_length] ->
        in_network?(bits(host), bits(network), Integer.parse(prefix_length))

      _ ->
        domain = String.replace(entry, ~r/\A[*.\[]+|\]?(:#{port})?\z/, "")
        domain != "" and (host == domain or String.ends_with?(host, "." <> domain))
    end
  end

  @spec variable(String.t()) :: {String.t(), String.t()} | nil
  defp variable(name),
    do:
      Enum.find_value([name, String.upcase(name)], &(Settings.env(&1) && {&1, Settings.env(&1)}))

  @spec parse!(String.t(), String.t()) :: Url.t()
  defp parse!(name, value) do
    case Url.parse(if value =~ "://", do: value, else: "http://" <> value) do
      %Url{scheme: "http", may_be_password?: false} = proxy ->
        proxy

      # The value may hold a password, so it is not shown.
      _ ->
        raise Error,
          code: :usage,
          cause: "#{name} is not the URL of an HTTP proxy",
          fix: "write http://[user:password@]host:port, with % escapes in the password"
    end
  end

  @spec in_network?(bitstring(), bitstring(), {integer(), binary()} | :error) :: boolean()
  defp in_network?(host, network, {length, ""})
       when host != "" and bit_size(host) == bit_size(network) and length in 0..bit_size(host)//1 do
    <<prefix::bitstring-size(^length), _::bitstring>> = network
    match?(<<^prefix::bitstring-size(^length), _::bitstring>>, host)
  end

  defp in_network?(_host, _network, _length), do: false

  @spec bits(String.t()) :: bitstring()
  defp bits(host) do
    case Url.address(host) do
      nil -> ""
      {a, b, c, d} -> <<a, b, c, d>>
      address -> for part <- Tuple.to_list(address), into: "", do: <<part::16>>
    end
  end
end
