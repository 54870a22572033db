package definitions

import (
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

type fields = jsonobject.Fields

// Export returns the definitions of the whole broker.
func Export(e *engine.Engine) fields {
	file, vhosts := export(e, e.VHosts()...), []fields{}
	for _, v := range e.VHosts() {
		vhosts = append(vhosts, VHost(v))
	}
	file["rabbitmq_definition_format"], file["vhosts"] = "cluster", vhosts
	users := []fields{}
	for _, u := range e.Users().List() {
		users = append(users, User(u))
	}
	file["users"], file["permissions"], file["topic_permissions"] = users, Permissions(false, e.Users().List()...), Permissions(true, e.Users().List()...)
	file["global_parameters"] = slices.DeleteFunc(GlobalParameters(e), func(p fields) bool { return p["name"] == engine.ClusterID })
	return file
}

// ExportVHost returns the definitions of one vhost, which can be loaded into any other.
func ExportVHost(e *engine.Engine, v *engine.VHost) fields {
	file := export(e, v)
	for _, value := range file {
		list, _ := value.([]fields)
		for _, object := range list {
			delete(object, "vhost")
		}
	}
	file["rabbitmq_definition_format"], file["original_vhost_name"] = "single_virtual_host", v.Name
	file["metadata"], file["description"] = VHost(v)["metadata"], v.Description
	file["limits"] = Limits(v.Limits)
	return file
}

// export leaves out what an import could not make: exclusive queues, reserved names and their bindings.
func export(e *engine.Engine, vhosts ...*engine.VHost) fields {
	policies, parameters, queues, exchanges, bindings := []fields{}, []fields{}, []fields{}, []fields{}, []fields{}
	lasting := func(q *engine.Queue) bool { return q.Owner == nil && !reserved(q.Name) }
	for _, v := range vhosts {
		for _, p := range v.Policies(false) {
			policies = append(policies, Policy(v, p))
		}
		parameters = append(parameters, Parameters(v)...)
		for _, q := range v.Queues() {
			if lasting(q) {
				queues = append(queues, Queue(q))
			}
		}
		for _, x := range v.Exchanges() {
			if !reserved(x.Name) {
				exchanges = append(exchanges, Exchange(v, x))
			}
			for _, b := range x.Bindings() {
				if to := b.Destination(); to.Kind == "exchange" || lasting(v.Queue(to.Name)) {
					bindings = append(bindings, Binding(b))
				}
			}
		}
	}
	version := e.Options().Profile.Version
	return fields{
		"rabbit_version": version, "rabbitmq_version": version, "product_name": "RabbitMQ", "product_version": version,
		"policies": policies, "parameters": parameters, "queues": queues, "exchanges": exchanges, "bindings": bindings,
	}
}

// VHost describes a virtual host.
func VHost(v *engine.VHost) fields {
	metadata := fields{"description": v.Description, "tags": append([]string{}, v.Tags...), "default_queue_type": v.DefaultType(op.Durable)}
	if v.Untyped() {
		delete(metadata, "default_queue_type")
	}
	f := fields{"name": v.Name, "metadata": metadata}
	maps.Copy(f, metadata)
	return f
}

// Queue describes a queue as it was declared.
func Queue(q *engine.Queue) fields {
	return fields{
		"name": q.Name, "vhost": q.VHost, "arguments": jsonobject.FromTable(q.Args),
		"durable": q.Flags.Has(op.Durable), "auto_delete": q.Flags.Has(op.AutoDelete),
	}
}

// Exchange describes an exchange as it was declared.
func Exchange(v *engine.VHost, x *engine.Exchange) fields {
	return fields{
		"name": x.Name, "vhost": v.Name, "type": x.Kind, "arguments": jsonobject.FromTable(x.Args),
		"durable": x.Flags.Has(op.Durable), "auto_delete": x.Flags.Has(op.AutoDelete), "internal": x.Flags.Has(op.Internal),
	}
}

// Binding describes a binding.
func Binding(b *engine.Binding) fields {
	to := b.Destination()
	return fields{
		"source": b.Source.Name, "vhost": to.VHost, "destination": to.Name, "destination_type": to.Kind,
		"routing_key": b.Key, "arguments": jsonobject.FromTable(b.Args),
	}
}

// Policy describes a policy or an operator policy.
func Policy(v *engine.VHost, p *policy.Policy) fields {
	f := policyValue(p)
	f["vhost"], f["name"] = v.Name, p.Name
	return f
}

func policyValue(p *policy.Policy) fields {
	definition := jsonobject.FromTable(p.Definition)
	maps.Copy(definition, jsonobject.FromTable(p.Foreign))
	return fields{"pattern": p.Pattern, "apply-to": p.ApplyTo, "priority": p.Priority, "definition": definition}
}
