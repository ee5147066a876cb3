package rest

func (a *API) webhookRoutes() {}
