%% Runs inside a RabbitMQ node once it has booted. Each verdict is a file in its case's folder.
-module(judge).
-export([booted/0, steps/0]).

booted() ->
    say(".", ok),
    erlang:halt(0, [{flush, false}]).

%% Takes, for each folder that the file "cases" lists, the step of a boot that reads its file.
steps() ->
    {ok, Cases} = file:read_file("cases"),
    Plugins = filename:dirname(code:lib_dir(rabbit)),
    Schema = cuttlefish_schema:files(filelib:wildcard(Plugins ++ "/*/priv/schema/*.schema")),
    logger:set_primary_config(level, none),
    Empty = contents(),
    [step(binary_to_list(Folder), Schema, Empty) || Folder <- string:lexemes(Cases, "\n")],
    erlang:halt(0, [{flush, false}]).

step(Folder, Schema, Empty) ->
    Definitions = filename:join(Folder, "definitions.json"),
    case filelib:is_file(Definitions) of
        false ->
            say(Folder, catch configure(Schema, filename:join(Folder, "rabbitmq.conf")));
        true ->
            application:set_env(rabbit, load_definitions, Definitions),
            say(Folder, apart(fun rabbit_definitions:maybe_load_definitions/0)),
            apart(fun clean/0),
            %% What cannot be removed could sway the next verdict, so that is left to a new node.
            apart(fun contents/0) =:= Empty orelse erlang:halt(0, [{flush, false}])
    end.

configure(Schema, File) ->
    case cuttlefish_conf:files([File]) of
        {errorlist, Errors} -> Errors;
        Settings ->
            case cuttlefish_generator:map(Schema, Settings) of
                {error, _, {errorlist, Errors}} -> Errors;
                _ -> ok
            end
    end.

apart(Fun) ->
    {_, Ref} = spawn_monitor(fun() -> exit({result, catch Fun()}) end),
    receive
        {'DOWN', Ref, _, _, {result, Result}} -> Result;
        {'DOWN', Ref, _, _, Reason} -> Reason
    after 120000 -> erlang:halt(1, [{flush, false}])
    end.

clean() ->
    %% A refused import leaves its other workers running.
    [worker_pool:submit(definition_import_pool, fun() -> ok end, reuse) || _ <- [1, 2]],
    [catch rabbit_vhost:delete(V, <<"judge">>) || V <- rabbit_vhost:list_names()],
    [catch rabbit_auth_backend_internal:delete_user(proplists:get_value(user, U), <<"judge">>) || U <- rabbit_auth_backend_internal:list_users()],
    [catch rabbit_runtime_parameters:clear_global(Name, <<"judge">>) || Name <- globals()].

globals() -> [proplists:get_value(name, P) || P <- rabbit_runtime_parameters:list_global()] -- [internal_cluster_id, cluster_tags].

contents() ->
    {rabbit_vhost:list_names(), rabbit_auth_backend_internal:list_users(), rabbit_amqqueue:list_names(),
     rabbit_exchange:list_names(), rabbit_runtime_parameters:list(), rabbit:is_running()}.

say(Folder, Result) ->
    file:write_file(filename:join(Folder, "verdict"), unicode:characters_to_binary(io_lib:format("~0tp", [Result], [{chars_limit, 300}]))).
