defmodule Sdkpack.Lock do
  @moduledoc false
  # Lets builds take turns, also in different containers that share a folder.
  #
  # OTP cannot lock a file. So the holder keeps changing one, and a file that has stopped changing
  # is taken for that of a killed build. A build that was only suspended then loses its turn without
  # knowing. The lock therefore only saves work, and its users must be right without it.

  @beat 250
  @missed_beats 20

  @doc "`on_wait` is called once, if another build has the turn."
  @spec with_turn(Path.t(), (-> term()), (-> result)) :: result when result: var
  def with_turn(path, on_wait, work) do
    owner = Sdkpack.Files.unique("")

    unless take(path, owner) do
      on_wait.()
      wait(path, owner, nil, 0)
    end

    caller = self()

    heart =
      spawn(fn ->
        Process.monitor(caller)
        beat(path, owner, 0)
      end)

    try do
      work.()
    after
      watch = Process.monitor(heart)
      send(heart, :stop)
      receive do: ({:DOWN, ^watch, _, _, _} -> :ok)
    end
  end

  @spec take(Path.t(), String.t()) :: boolean()
  defp take(path, owner) do
    case File.write(path, owner, [:exclusive, :raw]) do
      :ok -> true
      {:error, :eexist} -> false
      {:error, reason} -> raise File.Error, reason: reason, action: "create", path: path
    end
  end

  @spec wait(Path.t(), String.t(), term(), non_neg_integer()) :: :ok
  defp wait(path, owner, last_seen, missed) do
    if missed >= @missed_beats, do: remove_stale!(path), else: Process.sleep(@beat)

    if take(path, owner) do
      :ok
    else
      seen = File.read(path)
      wait(path, owner, seen, if(seen == last_seen, do: missed + 1, else: 0))
    end
  end

  @spec remove_stale!(Path.t()) :: :ok
  defp remove_stale!(path) do
    case File.rm(path) do
      result when result in [:ok, {:error, :enoent}] -> :ok
      {:error, reason} -> raise File.Error, reason: reason, action: "remove", path: path
    end
  end

  @spec beat(Path.t(), String.t(), non_neg_integer()) :: term()
  defp beat(path, owner, count) do
    receive do
      _stop_or_down -> if owned?(path, owner), do: File.rm(path)
    after
      @beat ->
        if owned?(path, owner), do: File.write(path, "#{owner} #{count}", [:raw, :read])
        beat(path, owner, count + 1)
    end
  end

  @spec owned?(Path.t(), String.t()) :: boolean()
  defp owned?(path, owner) do
    case File.read(path) do
      {:ok, text} -> String.starts_with?(text, owner)
      {:error, _} -> false
    end
  end
end
