defmodule Sdkpack.UnpackTest do
  use Sdkpack.Case

  test "a damaged archive gives an error with a fix, or unpacks", %{dir: dir} do
    long = "sdk/#{String.duplicate("long/", 30)}a.h"
    write(dir, %{long => String.duplicate("int a;\n", 99), "sdk/link" => {:symlink, "long"}})
    {_, 0} = System.cmd("tar", ~w(--format=pax -b1 -cf a.tar sdk/link) ++ [long], cd: dir)
    tar = File.read!(Path.join(dir, "a.tar"))

    {:ok, {_, zip}} =
      :zip.create(~c"a.zip", [String.to_charlist(long)], [:memory, cwd: ~c"#{dir}"])

    for archive <- [tar, :zlib.gzip(tar), zip], _ <- 1..150 do
      at = :rand.uniform(byte_size(archive)) - 1
      <<before::binary-size(^at), _, rest::binary>> = archive
      write(dir, %{"bad" => Enum.random([before, [before, :rand.bytes(1), rest]])})

      try do
        assert File.dir?(quietly(fn -> Sdkpack.unpack!(Path.join(dir, "bad")) end).dir)
      rescue
        error in Sdkpack.Error -> assert Exception.message(error) =~ "fix: "
      end
    end
  end
end
