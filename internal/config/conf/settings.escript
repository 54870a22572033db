#!/usr/bin/env escript
%% Prints settings.tsv: each key of rabbitmq.conf, the versions that have it, and the kinds of value that it takes.
%% The row [plugins] has those that come with RabbitMQ.
%%
%%   ERL_LIBS=PLUGINS escript settings.escript VERSION=FOLDER... > settings.tsv
%%
%% A FOLDER is the plugins folder of an installed RabbitMQ, or the deps folder of its source. PLUGINS is that of an
%% installed one, whose modules the schemas call. Ranges are found by trying values on the schemas' own checks.
-mode(compile).

-define(NUMBERS, [-1, 0, 1, 2, 3, 255, 256, 5000, 5001, 65534, 65535, 65536, 1000000, 1000001, 536870912, 536870913, 4294967295, 4294967296]).

main(Arguments) ->
    logger:set_primary_config(level, none),
    Rows = [{{Key, Kinds}, Version} || Argument <- Arguments, [Version, Folder] <- [string:split(Argument, "=")], {Key, Kinds} <- settings(Folder)],
    Merged = maps:groups_from_list(fun({Row, _}) -> Row end, fun({_, Version}) -> Version end, Rows),
    [io:format("~ts\t~ts\t~ts~n", [Key, lists:join(" ", Versions), lists:join(" ", Kinds)]) || {{Key, Kinds}, Versions} <- lists:sort(maps:to_list(Merged))].

settings(Folder) ->
    Terms = lists:append([included(Term, Folder) || File <- filelib:wildcard(Folder ++ "/*/priv/schema/*.schema"), Term <- terms(File)]),
    Defaults = [{words(Key), Value} || {mapping, Key, _, Options} <- Terms, {default, Value} <- Options],
    Rows = [{Name, kinds(Mapping, Terms, Defaults)} || {mapping, Key, _, Options} = Mapping <- Terms, Name <- [Key | proplists:get_all_values(alias, Options)]],
    Plugins = ["=" ++ hd(string:split(Name, "-")) || Name <- filelib:wildcard("rabbitmq_*", Folder)],
    [{"[plugins]", Plugins}] ++ maps:to_list(maps:from_list([{re:replace(Name, "\\$\\w+", "*", [global, {return, list}]), Kinds} || {Name, Kinds} <- Rows])).

terms(File) ->
    {ok, Text} = file:read_file(File),
    {ok, Tokens, _} = erl_scan:string(unicode:characters_to_list(Text)),
    terms(Tokens, []).

terms([], _) -> [];
terms([{dot, _} = Dot | Rest], Before) ->
    {ok, Expressions} = erl_parse:parse_exprs(lists:reverse([Dot | Before])),
    {value, Term, _} = erl_eval:exprs(Expressions, []),
    [Term | terms(Rest, [])];
terms([Token | Rest], Before) -> terms(Rest, [Token | Before]).

included({include_partial, {App, Name}, Options}, Folder) ->
    Prefix = proplists:get_value(prefix, Options),
    Terms = terms(lists:concat([Folder, "/", App, "/priv/schema/", Name, ".partial"])),
    [{mapping, Prefix, none, [{datatype, {enum, [Word]}}]} || {disable_with, Word} <- Options] ++
        [{mapping, Prefix ++ "." ++ Key, none, Own} || {mapping, Key, _, Own} <- Terms, not lists:member(Key, proplists:get_value(exclude, Options, []))];
included(Term, _) -> [Term].

words(Key) -> string:split(Key, ".", all).

kinds({mapping, Key, Target, Options}, Terms, Defaults) ->
    %% RabbitMQ runs no validator for a key with a part that the user names.
    Names = [Name || not lists:member($$, Key), Name <- proplists:get_value(validators, Options, [])],
    Special = [Kind || Name <- Names, Kind <- special(Name)],
    Validators = [Fun || Special =:= [], {validator, Name, _, Fun} <- Terms, lists:member(Name, Names)],
    Valid = fun(Value) -> lists:all(fun(Fun) -> (catch Fun(Value)) =:= true end, Validators) end,
    Example = words(re:replace(Key, "\\$\\w+", "1", [global, {return, list}])),
    Translate = fun(Value) -> [failure(Fun, [{Example, Value} | Defaults]) || {translation, T, Fun} <- Terms, T =:= Target] -- [none, none] end,
    Types = lists:flatten([proplists:get_value(datatype, Options, string)]),
    Needs = lists:usort(["needs:" ++ lists:flatten(lists:join(".", Other)) || {not_found, Other} <- Translate(1)]),
    Takes = fun(Value) -> Valid(Value) andalso Translate(Value) =:= [] end,
    Alone = lists:append([kind(Type, Takes) || Type <- Types]),
    Together = lists:uniq(lists:append([kind(Type, Valid) || Type <- Types])),
    if
        Special =/= [] -> Special;
        Alone =:= [] -> Together ++ Needs;  % it is of use only with other keys
        element(1, hd(Types)) =:= enum -> Together;  % so may one of its words be
        true -> lists:uniq(Alone)
    end.

failure(Fun, Settings) ->
    try Fun(Settings) of _ -> none
    catch throw:unset -> none; error:undef -> none; _:Reason -> Reason
    end.

special(Name) when Name =:= "file_accessible"; Name =:= "pem_file"; Name =:= "dir_writable"; Name =:= "is_dir" -> ["path"];
special("is_ip") -> ["ip"];
special("valid_regex") -> ["regex"];
special("is_supported_information_unit") -> ["integer", "amount"];
special("less_than_1") -> ["fraction"];
special(Name) when Name =:= "uri"; Name =:= "https_uri" -> ["text"];
special(_) -> [].

kind({enum, Words}, Takes) -> [lists:concat(["=", Word]) || Word <- Words, Takes(Word)];
kind({atom, Word}, Takes) -> kind({enum, [Word]}, Takes);
kind(boolean, Takes) -> kind({enum, [true, false]}, Takes);
kind(flag, Takes) -> [Word || Takes(true), Word <- ["=on", "=off"]];
kind(integer, Takes) -> range("integer", Takes);
kind(bytesize, Takes) -> range("size", Takes);
kind(byte, Takes) -> kind({integer, [{min, 0}, {max, 255}]}, Takes);
kind({integer, non_negative}, Takes) -> kind({integer, [{min, 0}]}, Takes);
kind({integer, positive}, Takes) -> kind({integer, [{min, 1}]}, Takes);
kind({integer, Bounds}, Takes) ->
    range("integer", fun(N) -> N >= proplists:get_value(min, Bounds, N) andalso N =< proplists:get_value(max, Bounds, N) andalso Takes(N) end);
kind(float, Takes) -> ["float" || Takes(0.5)];
kind({float, [{gt, 0}, {lt, 1}]}, _) -> ["fraction"];
kind({duration, _}, Takes) -> ["duration" || Takes(1000)];
kind(ip, Takes) -> ["address" || Takes({"127.0.0.1", 1})];
kind(atom, Takes) -> ["text" || Takes(word)];
kind({list, _}, _) -> ["text"];
kind(Type, _) when Type =:= tagged_binary; Type =:= tagged_string -> [];  % each comes with a type that takes more
kind(binary, Takes) -> ["latin1" || Takes(<<"word">>)];
kind(Type, Takes) when Type =:= string; Type =:= file ->
    [case Takes([16#3b1]) of true -> "text"; false -> "latin1" end || Takes("word")].

%% Each run of numbers that are taken is one kind, written NAME:LEAST:MOST, with nothing for no bound.
range(Name, Takes) ->
    Padded = [none | ?NUMBERS] ++ [none],
    Taken = fun(N) -> N =/= none andalso Takes(N) end,
    Pairs = lists:zip(lists:droplast(Padded), tl(Padded)),
    Leasts = [bound(Below, N) || {Below, N} <- Pairs, Taken(N), not Taken(Below)],
    Mosts = [bound(Above, N) || {N, Above} <- Pairs, Taken(N), not Taken(Above)],
    [string:trim(lists:concat([Name, ":", Least, ":", Most]), trailing, ":") || {Least, Most} <- lists:zip(Leasts, Mosts)].

bound(none, _) -> "";
bound(Neighbour, N) when abs(Neighbour - N) =:= 1 -> N.
